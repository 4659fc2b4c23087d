// The page's HTML, CSS and scripts, which the build embeds from the files in this folder.
#pragma once

#include <string_view>

namespace waitlab::cli {

// The page up to its data, and from there to its end.
extern const std::string_view kPageBeforeData;
extern const std::string_view kPageAfterData;

}  // namespace waitlab::cli
