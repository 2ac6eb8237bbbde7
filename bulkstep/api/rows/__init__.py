"""What can be done with the rows of any table: making them late, filters, queries and exports."""
