"""The scopes, modules and types of JavaScript and TypeScript."""
