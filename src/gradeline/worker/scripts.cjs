// Runs JavaScript assertions and transforms. Each line of input is a request, and each line of output its answer:
// {value}, or {thrown} if the script threw, or {broken} if it could not be run at all.
"use strict";
const { createRequire } = require("node:module");
const path = require("node:path");
const readline = require("node:readline");
const { pathToFileURL } = require("node:url");

const answer = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr); // what a script prints is no answer
process.mainModule.require = createRequire(path.join(process.cwd(), "script.js"));

const PARAMETERS = ["output", "context", "process"];
const NOT_IN_CONTEXT = ["prompt", "provider", "logProbs", "trace"];
class Unavailable extends Error {}

// A line that starts with declarations returns its last statement.
function bodiesOfLine(line) {
  const code = line.trim().replace(/;+$/, "");
  if (!/^(const|let|var)\s/.test(code)) return [`return ${code}`];
  const ends = [...code.matchAll(/;/g)].map((found) => found.index + 1).reverse();
  return [...ends.map((end) => `${code.slice(0, end)} return (${code.slice(end)}\n)`), code];
}

function compile(code) {
  let fault;
  for (const body of code.includes("\n") ? [code] : bodiesOfLine(code)) {
    try {
      return new Function(...PARAMETERS, body);
    } catch (error) {
      fault = error;
    }
  }
  throw fault;
}

async function load(file, name) {
  const module = await import(pathToFileURL(path.resolve(file)));
  const exported = [module, module.default, module.default?.default];
  const found = (name ? exported.map((each) => each?.[name]) : exported).find((each) => typeof each === "function");
  if (!found) throw new Error(`${file} exports no ${name ? `function named ${name}` : "default function"}`);
  return found;
}

function withGaps(context) {
  for (const name of NOT_IN_CONTEXT) {
    const get = () => {
      throw new Unavailable(`promptfoo's context.${name} cannot be honoured`);
    };
    Object.defineProperty(context, name, { get });
  }
  return context;
}

async function run({ code, file, name, output, context }) {
  let script;
  try {
    script = file ? await load(file, name) : compile(code);
  } catch (error) {
    return { broken: String(error) };
  }
  try {
    return { value: await script(output, withGaps(context), process) };
  } catch (error) {
    const isOurs = error instanceof Unavailable || /MODULE_NOT_FOUND/.test(error?.code);
    return isOurs ? { broken: error.message } : { thrown: String(error) };
  }
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const result = await run(JSON.parse(line));
    try {
      answer(`${JSON.stringify(result)}\n`);
    } catch (error) {
      answer(`${JSON.stringify({ thrown: String(error) })}\n`);
    }
  }
})();
