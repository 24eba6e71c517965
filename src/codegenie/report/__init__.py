"""Results as text, JSON, Markdown and SARIF."""
