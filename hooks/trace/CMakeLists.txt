waitlab_library(waitlab_trace csv.cc decimal.cc duration.cc event_catalog.cc input_error.cc
                plain_row.cc row_parser.cc text_decoder.cc trace.cc trace_builder.cc
                trace_layout.cc trace_reader.cc trace_writer.cc)
