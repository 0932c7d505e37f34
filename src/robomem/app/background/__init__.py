"""Work that runs beside a recording: durable jobs, worker threads and their CPU budget."""
