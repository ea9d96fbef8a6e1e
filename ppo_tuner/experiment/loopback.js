// Preloaded into NNI's manager, which has no authentication and no option for its address.
const net = require("net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  if (typeof port === "number" && typeof rest[0] !== "string") {
    return listen.call(this, port, "127.0.0.1", ...rest.filter((item) => item !== undefined));
  }
  return listen.call(this, port, ...rest);
};

// Trials inherit the environment, and must not be confined in turn.
process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/--require="[^"]*loopback\.js"/, "");
