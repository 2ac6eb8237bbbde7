"""From the cells of any format to checked values: rows are filtered, and their ids and weights are made."""
