#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "runtime/inspect/installation.h"

namespace perch::cli {

Command schema_command() {
  return {"schema", "Print the JSON Schema of pipeline files, for editors", {}, [] {
            print(installation::schema());
            return 0;
          }};
}

}  // namespace perch::cli
