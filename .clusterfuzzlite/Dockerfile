FROM gcr.io/oss-fuzz-base/base-builder
# Boost.Context's switch is assembly, so the system's build of it links with libc++ too.
RUN apt-get update && apt-get install -y --no-install-recommends libboost-context-dev libdw-dev ninja-build zip
RUN git clone --depth 1 --branch 20220623.1 https://github.com/abseil/abseil-cpp $SRC/abseil-cpp
COPY . $SRC/waitlab
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/waitlab
