import * as onelock from "./index.js";

export * from "./index.js";
export default onelock;
