// match(variant, handler...) calls the handler that takes the alternative. It does not compile if
// an alternative has none.
#pragma once

#include <variant>

namespace waitlab::sim {

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

template <typename Variant, typename... Handlers>
decltype(auto) match(Variant&& variant, Handlers... handlers) {
  return std::visit(Overloaded<Handlers...>{handlers...}, std::forward<Variant>(variant));
}

}  // namespace waitlab::sim
