"""Read each kind of source (files, arrays, data frames and query engines) into `Rows`."""
