"""Files that a URL names: in an object store, in HDFS or on a web server."""
