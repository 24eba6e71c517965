const uuid = require("uuid/v4");

exports.openTicket = function openTicket(title) {
  return { id: uuid(), title: title.trim() };
};
