"""The command line: flags in, one job, a printed or saved result out."""
