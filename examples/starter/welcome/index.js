exports.welcome = (request, response) => {
  response.json({ message: `Hello from Google, ${request.body?.name ?? "world"}!` });
};
