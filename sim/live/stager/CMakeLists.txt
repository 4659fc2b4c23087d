waitlab_postgres_module(waitlab_stager SOURCES actions.cc functions.cc module.cc utility_workers.cc)
