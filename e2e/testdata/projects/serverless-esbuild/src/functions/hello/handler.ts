import { readFileSync } from "node:fs";
import type { APIGatewayProxyHandler } from "aws-lambda";
import { reply } from "@libs/reply";

const by = readFileSync("assets/by.txt", "utf8");

export const main: APIGatewayProxyHandler = async (event) =>
  reply(`${process.env.GREETING} ${event.pathParameters?.name} ${by} ${event.httpMethod}`);
