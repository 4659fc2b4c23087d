waitlab_library(waitlab_trace csv.cc decimal.cc duration.cc duration_column.cc event_catalog.cc
                event_names.cc input_error.cc null_marker.cc psql_output.cc query_id_column.cc
                row_parser.cc spill_file.cc spooled_trace.cc text_decoder.cc trace.cc trace_file.cc
                trace_layout.cc trace_notes.cc trace_reader.cc trace_writer.cc)
