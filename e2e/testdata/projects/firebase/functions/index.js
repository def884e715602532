const { onRequest } = require("firebase-functions/v2/https");

exports.hello = onRequest({ region: "europe-west1" }, (request, response) => {
  response.send(`${process.env.GREETING} ${request.path.split("/").pop()} by ${request.method}`);
});
