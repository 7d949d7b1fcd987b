"""What a web process answers: probe routes, pages, the API, WebSockets and /metrics."""
