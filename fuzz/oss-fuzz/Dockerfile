FROM gcr.io/oss-fuzz-base/base-builder
# Boost.Context's switch is assembly, so the system's build of it links with libc++ too.
RUN apt-get update && apt-get install -y --no-install-recommends libboost-context-dev libdw-dev ninja-build zip
RUN git clone --depth 1 --branch 20220623.1 https://github.com/abseil/abseil-cpp $SRC/abseil-cpp
# The same as main_repo in project.yaml. export.sh fills it in.
RUN git clone --depth 1 @MAIN_REPO@ $SRC/waitlab
RUN cp $SRC/waitlab/.clusterfuzzlite/build.sh $SRC/waitlab/fuzz/oss-fuzz/run_tests.sh $SRC/
WORKDIR $SRC/waitlab
