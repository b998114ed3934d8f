"""The local web page: `server` runs `app`, the HTTP API that the scripts in `static` call."""
