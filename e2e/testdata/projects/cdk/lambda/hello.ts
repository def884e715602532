import type { APIGatewayProxyHandler } from "aws-lambda";

export const handler: APIGatewayProxyHandler = async (event) => ({
  statusCode: 200,
  body: `${process.env.GREETING} ${event.pathParameters?.name} by ${event.httpMethod}`,
});
