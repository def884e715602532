import * as functions from "@google-cloud/functions-framework";

functions.http("hello", (request: functions.Request, response: functions.Response) => {
  response.send(`hello ${request.path.split("/").pop()} by ${request.method}`);
});
