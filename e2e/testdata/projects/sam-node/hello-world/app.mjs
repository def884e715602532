export const lambdaHandler = async (event) => ({
  statusCode: 200,
  body: `${process.env.GREETING} ${event.pathParameters.name} by ${event.httpMethod}`,
});
