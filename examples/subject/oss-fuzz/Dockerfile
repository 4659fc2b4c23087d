FROM gcr.io/oss-fuzz-base/base-builder
RUN apt-get update && apt-get install -y --no-install-recommends libboost-context-dev libdw-dev ninja-build zip
RUN git clone --depth 1 --branch 20220623.1 https://github.com/abseil/abseil-cpp $SRC/abseil-cpp
RUN git clone --depth 1 --recurse-submodules @MAIN_REPO@ $SRC/subject
RUN cp $SRC/subject/.clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/subject
