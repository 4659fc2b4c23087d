FROM gcr.io/oss-fuzz-base/base-builder
RUN apt-get update && apt-get install -y --no-install-recommends libboost-context-dev libdw-dev ninja-build zip
RUN git clone --depth 1 --branch 20220623.1 https://github.com/abseil/abseil-cpp $SRC/abseil-cpp
# Your repository, which has waitlab as a submodule in ./waitlab.
COPY . $SRC/subject
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/subject
