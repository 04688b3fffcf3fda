{{ riv_result_table() }}
