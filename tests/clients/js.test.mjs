import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Client, rectangles } from "../../clients/js/foveate.js";

const given = JSON.parse(process.env.GIVEN);
const file = (name) => readFileSync(`${given.folder}/${name}`);
const [png, rgb, expected] = ["scene.png", "scene.rgb", "result.npy"].map(file);
const client = new Client(given.url);
// Means of coded values are exact, so a camera written here can equal ours bit for bit.
const profile = "ideal-coded";
const options = { budget: 0.2, format: "npy", profile };
const bytesOf = async (blob) => Buffer.from(await blob.arrayBuffer());
const roundHalfEven = (x) => (x % 1 === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

/** A camera that knows nothing but `rectangles`. */
const camera = {
  height: 101,
  width: 150,
  coding: "coded",
  rgb,
  async read(readout) {
    const mean = ({ x, y, width, height }, colour) => {
      let sum = 0;
      for (let row = y; row < y + height; row++) {
        for (let column = x; column < x + width; column++) {
          sum += this.rgb[3 * (Math.min(row, 100) * 150 + Math.min(column, 149)) + colour];
        }
      }
      return roundHalfEven(sum / (width * height));
    };
    const patches = await rectangles(readout);
    return Uint8Array.from(patches.flatMap((patch) => [0, 1, 2].map((c) => mean(patch, c))));
  },
};

test("REST equals the library", async () => {
  const { image, pixelsRead } = await client.reconstruct(png, options);
  assert.ok(expected.equals(await bytesOf(image)));
  assert.equal(pixelsRead, given.pixelsRead);
});

test("a profile may be an object, and a camera that declares no coding is checked", async () => {
  const { image } = await client.reconstruct(png, { ...options, profile: { coding: "coded" } });
  assert.ok(expected.equals(await bytesOf(image)));
  const glimpses = [];
  for (const coding of ["coded", undefined]) {
    const session = await client.session({ ...camera, coding }, { budget: 0.2 });
    for await (const _ of session.run("none"));
    glimpses.push((await session.close()).glimpses);
  }
  assert.ok(glimpses[1] > glimpses[0]);
});

test("an option in camel case reaches the server, and its warning comes back", async () => {
  const deep = file("deep.png");
  const stream = async (image, options) => {
    const session = await client.session(image, options);
    await session.close();
    return session;
  };
  for (const call of [client.reconstruct.bind(client), stream]) {
    assert.match((await call(deep)).warning, /bit_depth/);
    assert.equal((await call(deep, { bitDepth: 12 })).warning, null);
  }
});

for (const [holder, source] of Object.entries({ server: png, client: camera })) {
  test(`a run equals the library when the ${holder} holds the camera`, async () => {
    const session = await client.session(source, options);
    const events = [];
    for await (const event of session.run()) events.push(event);
    const told = events.reduce((sum, event) => sum + (event.pixelsRead ?? 0), 0);
    assert.ok(expected.equals(await bytesOf(events.at(-1).image)));
    assert.equal(await session.look(), null);
    assert.deepEqual(
      [told, (await session.close()).pixelsRead],
      [given.pixelsRead, given.pixelsRead],
    );
  });

  test(`a run can be left, and the next frame steered, when the ${holder} holds it`, async () => {
    const session = await client.session(source, { video: true, profile });
    for await (const _ of session.run()) break;
    await session.advance(source === png ? png : undefined);
    await assert.rejects(session.look({ x: 999, y: 0 }), { status: 422, message: /outside/ });
    const glimpse = await session.look({ x: 149, y: 100, radius: 20 });
    assert.equal(glimpse.frame, 1);
    assert.deepEqual(glimpse.samples, await camera.read(glimpse.readout));
    assert.equal((await session.picture()).type, "image/png");
    assert.equal((await session.close()).frames, 2);
    await assert.rejects(session.look(), { name: "UnreachableError" });
  });

  test(`tracks equal the library's when the ${holder} holds it`, async () => {
    const moving = holder === "client" && { ...camera };
    const session = await client.session(moving || file("0.png"), { track: true, profile });
    for (const [n, sightings] of given.sightings.entries()) {
      if (moving) moving.rgb = file(`${n}.rgb`);
      if (n) await session.advance(moving ? undefined : file(`${n}.png`));
      assert.deepEqual(await session.track(), sightings);
    }
    assert.ok(given.sightings.at(-1).length);
    assert.equal((await session.close()).glimpses, given.sightings.length);
  });
}

test("a session that does not track says so", async () => {
  const session = await client.session(png);
  await assert.rejects(session.track(), { status: 422, message: /track: true/ });
  assert.equal((await session.close()).glimpses, 0);
});

for (const preset of ["saccadic-4x4", "saccadic-7x7"]) {
  test(`a camera here reads the very pixels that ${preset} means`, async () => {
    const samples = [];
    for (const source of [png, camera]) {
      const session = await client.session(source, { preset, seed: 3 });
      const events = [];
      for await (const event of session.run("none")) events.push(Buffer.from(event.samples));
      await session.close();
      samples.push(events);
    }
    assert.ok(samples[0].length >= 5);
    assert.deepEqual(samples[1], samples[0]);
  });
}

test("a camera here reads the windows that the server's does", async () => {
  const samples = [];
  for (const source of [png, camera]) {
    const session = await client.session(source, { preset: "windows", profile });
    const glimpse = await session.look({ x: 90, y: 40, radius: 12 });
    await session.close();
    assert.equal(glimpse.sensor, "windows");
    samples.push(Buffer.from(glimpse.samples));
  }
  assert.deepEqual(samples[1], samples[0]);
});

test("any route can be called, until the client's signal aborts", async () => {
  const abort = new AbortController();
  const caller = new Client(given.url, { signal: abort.signal });
  assert.match(await (await caller.request("healthz")).body.text(), /"ok"/);
  const call = caller.reconstruct(png);
  abort.abort();
  await assert.rejects(call, { name: "AbortError" });
});

test("even bins tile the scene", async () => {
  const session = await client.session(png, { preset: "uniform" });
  const glimpse = await session.look();
  await session.close();
  const bins = await rectangles(glimpse.readout);
  const { x, y, width, height } = bins.at(-1);
  assert.deepEqual(
    [3 * bins.length, Math.round(x + width), Math.round(y + height)],
    [glimpse.samples.length, 150, 101],
  );
});

for (const call of ["reconstruct", "session"]) {
  test(`the errors of ${call} are typed`, async () => {
    const trusted = new Client(given.guarded, { apiKey: "open/sesame?" });
    await assert.rejects(new Client(given.guarded, { apiKey: "no" })[call](png), { status: 401 });
    await assert.rejects(trusted[call](Buffer.from("words")), {
      status: 400,
      message: /not an image/,
    });
    await assert.rejects(trusted[call](Buffer.alloc(200_001)), { status: 413 });
    await assert.rejects(new Client(given.nowhere)[call](png), { name: "UnreachableError" });
    await assert.rejects(new Client(given.silent, { timeout: 0.1 })[call](png), {
      name: "TimedOutError",
    });
  });
}

test("Retry-After is obeyed, unless it is longer than the timeout", async () => {
  const patient = new Client(given.gateway);
  await assert.rejects(patient.bandwidth(), { status: 503, retryAfter: 3600 });
  assert.equal((await patient.bandwidth({ rate: 5 })).total.sensor.rate, 5);
});
