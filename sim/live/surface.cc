#include "sim/live/surface.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace waitlab::sim::live {
namespace {

// A row for each argument. PL/pgSQL is an extension too, but not this one. A name with a control
// character would not fit on a scenario's line.
constexpr const char* kFunctionsQuery = R"(
SELECT p.oid, p.oid::regproc, pronargs - pronargdefaults, argument.type::regtype,
       (ARRAY(SELECT name FROM unnest(proargnames, proargmodes) AS every(name, mode)
              WHERE coalesce(mode, 'i') IN ('i', 'b', 'v')))[argument.position]
FROM pg_proc p
JOIN pg_depend ON classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'
JOIN pg_type result ON result.oid = prorettype
LEFT JOIN unnest(proargtypes::oid[]) WITH ORDINALITY AS argument(type, position) ON true
WHERE proname !~ '^plpgsql_' AND prokind = 'f' AND proname !~ '[[:cntrl:]]'
  AND (typtype <> 'p' OR typname IN ('void', 'record'))
ORDER BY proname, p.oid, argument.position)";

constexpr const char* kViewsQuery = R"(
SELECT c.oid::regclass FROM pg_class c
JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
WHERE relkind = 'v' AND relname !~ '[[:cntrl:]]' ORDER BY relname)";

// A number's maximum is left out, since that is often more memory or time than a run has.
constexpr const char* kSettingsQuery = R"(
SELECT name, context, vartype, CASE vartype
  WHEN 'bool' THEN 'on,off'
  WHEN 'enum' THEN array_to_string(ARRAY(SELECT v FROM unnest(enumvals) v WHERE v ~ '^[\w -]+$'), ',')
  WHEN 'integer' THEN concat_ws(',', min_val, least(min_val::int8 + 1, max_val::int8), boot_val)
  WHEN 'real' THEN concat_ws(',', min_val, least(min_val::float8 + 0.5, max_val::float8), boot_val)
  END
FROM pg_settings
WHERE name ~ '^\w+\.[\w.]+$' AND name !~ '^(plpgsql\.|waitlab)' AND vartype <> 'string'
  AND context <> 'internal'
ORDER BY name)";

std::vector<SqlFunction> functions_of(const Rows& rows) {
  std::vector<SqlFunction> functions;
  std::string last_oid;
  for (const Row& row : rows) {
    if (row.at(0) != last_oid) {
      functions.push_back({.name = row.at(1), .required_count = std::stoul(row.at(2))});
    }
    last_oid = row[0];
    if (!row.at(3).empty()) functions.back().arguments.push_back({row.at(4), row[3]});
  }
  return functions;
}

ExtensionSetting::Scope scope_of(const std::string& context) {
  if (context == "user" || context == "superuser") return ExtensionSetting::Scope::kSession;
  return context == "postmaster" ? ExtensionSetting::Scope::kStart
                                 : ExtensionSetting::Scope::kReload;
}

}  // namespace

Surface Surface::discover(const std::function<Rows(const std::string&)>& query) {
  Surface surface = {.functions = functions_of(query(kFunctionsQuery))};
  for (const Row& row : query(kViewsQuery)) surface.views.push_back(row.at(0));

  for (const Row& row : query(kSettingsQuery)) {
    const ExtensionSetting setting = {row.at(0), scope_of(row.at(1)),
                                      absl::StrSplit(row.at(3), ',', absl::SkipEmpty())};
    if (setting.values.empty()) continue;
    surface.settings.push_back(setting);
    // A minimum of 0 or -1 is seldom a size, and often switches something off.
    if (setting.scope == ExtensionSetting::Scope::kStart && row[2] == "integer" &&
        std::stoll(setting.values[0]) > 0) {
      surface.search_settings.push_back(absl::StrCat(setting.name, "=", setting.values[0]));
    }
    if (setting.name.ends_with(".capture") && std::ranges::count(setting.values, "trace") != 0) {
      surface.search_settings.push_back(setting.name + "=trace");
    }
  }

  // The checker has connected twice before the clients do. Up to version 15 the free slots are a
  // stack with the last on top. In 16 they are a queue in that order, and from 17 one from the
  // first.
  const Rows answer =
      query("SELECT current_setting('server_version_num'), current_setting('max_connections')");
  // An extension that stops the server as it starts has no surface, and any scenario shows that.
  if (answer.empty()) return surface;
  const Row& server = answer[0];
  const int major = std::stoi(server.at(0)) / 10000;
  const int slot_count = std::stoi(server.at(1));
  for (int i = 0; i < slot_count; ++i) {
    const int last = 2 * slot_count - 1;
    const int place = major < 16 ? last - 1 - i : major == 16 ? last - 2 - i : i + 2;
    surface.procnumbers.push_back(place % slot_count);
  }
  return surface;
}

bool Surface::has_function(std::string_view name) const {
  return std::ranges::count(functions, name, &SqlFunction::name) != 0;
}

}  // namespace waitlab::sim::live
