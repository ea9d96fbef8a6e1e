"""The copy of MultiWOZ 2.1 that ConvLab-2 publishes, pinned to one commit."""

from ppo_tuner.dialogue.data.download import Release

MULTIWOZ = Release(
    url="https://raw.githubusercontent.com/thu-coai/ConvLab-2/"
    "b014b81fcb1ff74f54681917eee39c14c87af3e5/data/multiwoz",
    credit="MultiWOZ is CC BY 4.0: Budzianowski et al. 2018, Eric et al. 2019, Zhu et al. 2020.",
    blob_ids={
        "db/attraction_db.json": "9e598911fa211587930abab0b8dfb2e60570e258",
        "db/hospital_db.json": "f8873e34de42b857c746266e1ff10dc52b872b29",
        "db/hotel_db.json": "09729f1d32eef4f1fe94bac5d873ec6189302dcb",
        "db/police_db.json": "e040cec446bbd98d1a145d4a0a49d487c7623fdf",
        "db/restaurant_db.json": "58ed562b1f87aba62d9e40fa5c909e1ff470a6f2",
        "db/taxi_db.json": "03c6ade288737b8d6f074b7b94947d7644df15e0",
        "db/train_db.json": "050d9f184809d69d32d5f2f4996905609b176b55",
        "sys_da_voc.txt": "c225c1ccb93bf4d1ad11d280b31e55d62e6b5b87",
        "usr_da_voc.txt": "d1854492303718ae6a1992bcd7ba2d0de7fcb94e",
        "val.json.zip": "7219d88a7c1dd6822c299d030233ed2ecef523ba",
        "train.json.zip": "ab9c65bb433f0a344494d28874f31e4916ab0efd",
    },
)
