export { type CallSettings, memoryMiddleware, type MiddlewareOptions } from "./middleware.js";
export { memoryTools, type ToolOptions } from "./tools.js";
