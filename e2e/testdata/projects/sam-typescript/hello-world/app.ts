import { APIGatewayProxyEvent, APIGatewayProxyResult } from "aws-lambda";
import by from "./by.tpl";

export const lambdaHandler = async (event: APIGatewayProxyEvent): Promise<APIGatewayProxyResult> => ({
  statusCode: 200,
  body: `${process.env.GREETING} ${event.pathParameters?.name} ${by} ${event.httpMethod}`,
});
