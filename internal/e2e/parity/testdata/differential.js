// What the differential test's page runs. Each answer maps the name of something seen to its value.
performance.setResourceTimingBufferSize(1e6);
void Object.assign(globalThis, { readAll, readProtocols }); // The test calls them.

const responses = new Map();

function digest(bytes) {
  let hash = 0x811c9dc5;
  for (const byte of bytes) hash = Math.imul(hash ^ byte, 0x01000193);
  return `${JSON.stringify(String.fromCharCode(...bytes.subarray(0, 40)))}, ${bytes.length} bytes, ${hash >>> 0}`;
}

function body(kind, size) {
  const bytes = Uint8Array.from({ length: size }, (_, i) => (i * 131) >> 3);
  const text = "aé&= ".repeat(size / 6);
  switch (kind) {
    case "text": return text;
    case "form": return new URLSearchParams({ text });
    case "bytes": return bytes;
    case "blob": return new Blob([bytes], { type: "image/png" });
    case "stream": return new Blob([bytes]).stream();
  }
}

async function readHead(step) {
  try {
    const response = await fetch(step.url, {
      credentials: "omit", duplex: "half", signal: AbortSignal.timeout(step.patience), ...step, body: body(step.body, step.size),
    });
    responses.set(step.url, response);
    return {
      status: `${response.status} ${response.type} ${JSON.stringify(response.statusText)}`,
      url: `${response.url} redirected=${response.redirected}`,
    };
  } catch (error) {
    return { thrown: error.name };
  }
}

async function readBody(url) {
  const response = responses.get(url);
  if (!response) return {};
  const headers = [...response.headers].map(([name, value]) => `${name}: ${value}`).join("\n");
  try {
    return { headers, body: digest(new Uint8Array(await response.arrayBuffer())) };
  } catch (error) {
    return { headers, thrown: error.name };
  }
}

async function readAll(step) {
  return { ...(await readHead(step)), ...(await readBody(step.url)) };
}

function readProtocols() {
  return Object.fromEntries(performance.getEntriesByType("resource").map((e) => [e.name.split("#")[1], e.nextHopProtocol]));
}
