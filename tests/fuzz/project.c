/* A project's file, read and then asked about. The first byte says which kind of file it is. */
#include "tests/fuzz/fuzz.h"

#include "adapters/format/formats.h"
#include "adapters/project/project.h"
#include "base/crypto.h"
#include "base/file.h"

#include <stdio.h>
#include <unistd.h>

static const char state[] =
    "{\"version\":4,\"serial\":1,\"resources\":["
    "{\"mode\":\"managed\",\"type\":\"vm\",\"name\":\"a\",\"provider\":\"provider[\\\"x/k\\\"]\","
    "\"instances\":[{\"index_key\":0,\"attributes\":{\"ip\":\"k\"}},{\"index_key\":2}]},"
    "{\"mode\":\"managed\",\"type\":\"null_resource\",\"name\":\"a\",\"module\":\"module.m[0]\","
    "\"provider\":\"provider[\\\"x/k\\\"].a[\\\"k\\\"]\",\"instances\":[{\"index_key\":\"k\"}]}]}";

static char directory[] = "/tmp/statefix-fuzz-XXXXXX";

static void remove_directory(void)
{
    rmdir(directory);
}

static void check(const struct answer *answer)
{
    REQUIRE((answer->presence == PRESENCE_SET) == (answer->origins.count > 0));
    REQUIRE(!answer->text || answer->origins.count == 1);
    EACH (origin, answer->origins) {
        REQUIRE(origin->file);
        REQUIRE(origin->kind != ORIGIN_UNKNOWN || origin->cause);
        REQUIRE(origin->kind != ORIGIN_UNREADABLE || (origin->cause && origin->remedy));
        REQUIRE(origin->kind != ORIGIN_LITERAL || *origin->text);
        REQUIRE(origin->kind != ORIGIN_RESOURCE || (origin->group && origin->attribute));
    }
}

static void ask(struct project *project, const struct graph *graph)
{
    EACH (provider, graph->providers) {
        const struct answer *host = project->provider_argument(project, *provider, "host");

        check(host);
        check(project->provider_argument(project, *provider, "exec.args"));
        project->provider_arguments(project, *provider);
        if (host->origins.count)
            check(project->origin_argument(project, host->origins.items, "name"));
    }
    EACH (node, graph->nodes) {
        struct provisioners found = project->provisioners(project, *node);

        EACH (provisioner, found.list)
            check(provisioner->host);
        check(project->resource_argument(project, *node, ""));
    }
    check(project->output(project, "o", ""));
}

static void fuzz(struct arena *arena, struct bytes input)
{
    static bool has_directory;
    const char *name = *input.data == '{' ? "main.tf.json" : "main.tf";
    struct graph *graph;
    struct error err;

    if (!has_directory)
        REQUIRE(mkdtemp(directory) && atexit(remove_directory) == 0);
    has_directory = true;

    const char *path = path_join(arena, directory, *input.data == '/' ? "terragrunt.hcl" : name);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(input.data, 1, input.size, file) == input.size && fclose(file) == 0);
    REQUIRE(formats_load(arena, bytes_of(state), &graph, NULL, &err) == 0);

    struct project *project = project_load(graph, directory, "default");
    REQUIRE(project);
    ask(project, graph);
    unlink(path);
}
