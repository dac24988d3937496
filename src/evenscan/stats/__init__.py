"""Arrays in, arrays out. Nothing here knows of files, medicine or data frames."""
