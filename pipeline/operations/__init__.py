"""Operations that the commands, the API, MCP and the dashboard share: feedback, undo, erasure, status and so on."""
