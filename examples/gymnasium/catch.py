"""A small task from pixels: move the paddle under a falling ball. A catch pays 1, a miss -1."""

import gymnasium
import numpy as np

CELLS, PIXELS = 6, 6  # a side of the board, and of a cell


class Catch(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(3)  # left, stay, right
    observation_space = gymnasium.spaces.Box(0, 255, (CELLS * PIXELS, CELLS * PIXELS, 1), np.uint8)

    def picture(self):
        board = np.zeros((CELLS, CELLS, 1), np.uint8)
        board[-1, self.paddle], board[self.height, self.column] = 128, 255
        return board.repeat(PIXELS, 0).repeat(PIXELS, 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, (self.column, self.paddle) = 0, self.np_random.integers(CELLS, size=2)
        return self.picture(), {}

    def step(self, action):
        self.paddle = min(max(self.paddle + action - 1, 0), CELLS - 1)
        self.height += 1
        if self.height < CELLS - 1:
            return self.picture(), 0.0, False, False, {}
        return self.picture(), 1.0 if self.paddle == self.column else -1.0, True, False, {}


gymnasium.register("Catch-v0", Catch)
