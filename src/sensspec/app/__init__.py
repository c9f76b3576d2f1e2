"""sensspec in a browser: forms from the declarations of the commands, and the jobs' own pages."""
