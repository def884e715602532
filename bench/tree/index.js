const { DynamoDBClient } = require("@aws-sdk/client-dynamodb");
const { S3Client } = require("@aws-sdk/client-s3");
const { addDays } = require("date-fns");
const express = require("express");
const _ = require("lodash");
const { of } = require("rxjs");
const { z } = require("zod");

// Names the packages that loaded, so that a caller can tell a whole zip from a broken one.
exports.handler = async () => {
  const parts = {
    "@aws-sdk/client-dynamodb": DynamoDBClient,
    "@aws-sdk/client-s3": S3Client,
    "date-fns": addDays,
    express,
    lodash: _.chunk,
    rxjs: of,
    zod: z.object,
  };
  return { loaded: Object.keys(parts).filter((name) => typeof parts[name] === "function") };
};
