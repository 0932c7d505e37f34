"""`robomem view`: a local web page for browsing and correcting a memory."""
