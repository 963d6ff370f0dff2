// The conformance suite cannot send a token, so this passes its requests on with one and otherwise unchanged.
import http from "node:http";

const [port, authorization] = process.argv.slice(2);
const proxy = http.createServer((request, response) => {
  const options = { host: "127.0.0.1", port, path: request.url, method: request.method };
  const onward = http.request({ ...options, headers: { ...request.headers, authorization } }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  onward.on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
  request.pipe(onward);
});
proxy.listen(0, "127.0.0.1", () => console.log(proxy.address().port));
