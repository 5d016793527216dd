"""The console, the widget and the map page, as static files."""
