"""Each module times one topic, through its `run(harness)`."""
