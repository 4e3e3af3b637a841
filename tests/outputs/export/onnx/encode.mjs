// Reads {folders, texts} as JSON, and prints each folder's ids, or the error that loading it gives.
import { readFileSync } from "node:fs";
import { Tokenizer } from "@huggingface/tokenizers";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const { folders, texts } = read(process.argv.at(-1));
const found = folders.map((folder) => {
  try {
    const files = ["tokenizer.json", "tokenizer_config.json"].map((name) => read(`${folder}/${name}`));
    const tokenizer = new Tokenizer(...files);
    return texts.map((text) => tokenizer.encode(text, { add_special_tokens: false }).ids);
  } catch (error) {
    return error.message;
  }
});
console.log(JSON.stringify(found));
