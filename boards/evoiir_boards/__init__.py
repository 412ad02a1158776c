"""One small module per board, and the tools that build and flash its bitstreams."""
