"""lcc's window and tools in agent frameworks. Import the module that is named after yours."""
