#include "base/encoding.h"

#include "base/buf.h"
#include "base/file.h"

#include <iconv.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define STEP ((size_t)256 * 1024)
#define KEPT_UNMEASURED ((size_t)32 << 20)
#define GZIP_WINDOW (15 + 16)

#define GZIP_MARK "\x1f\x8b"
#define ZSTD_MARK "\x28\xb5\x2f\xfd"
#define UTF16LE_MARK "\xff\xfe"
#define UTF16BE_MARK "\xfe\xff"
#define UTF8_MARK "\xef\xbb\xbf"

static bool starts(struct bytes data, const char *magic)
{
    return data.size >= strlen(magic) && memcmp(data.data, magic, strlen(magic)) == 0;
}

/* Counts what is unpacked, and keeps it too for as long as it fits. */
struct sink {
    struct buf out;
    size_t total, most_kept;
};

static char *sink_room(struct sink *sink)
{
    return buf_reserve(&sink->out, STEP);
}

static bool sink_take(struct sink *sink, size_t size)
{
    sink->total += size;
    buf_advance(&sink->out, sink->total <= sink->most_kept ? size : 0);
    return sink->total <= FILE_MAX_SIZE;
}

static bool gunzip(struct bytes stored, struct sink *sink)
{
    z_stream stream = {.next_in = (const Bytef *)stored.data, .avail_in = (uInt)stored.size};
    int status = inflateInit2(&stream, GZIP_WINDOW);

    while (status == Z_OK) {
        stream.next_out = (Bytef *)sink_room(sink);
        stream.avail_out = STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        if (!sink_take(sink, STEP - stream.avail_out))
            status = Z_BUF_ERROR;
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        memory_exhausted();
    return status == Z_STREAM_END;
}

static bool unzstd(struct bytes stored, struct sink *sink)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer input = {stored.data, stored.size, 0};
    bool finished = false, stuck = false;

    if (!stream)
        memory_exhausted();
    while (!finished && !stuck) {
        ZSTD_outBuffer output = {sink_room(sink), STEP, 0};
        size_t status = ZSTD_decompressStream(stream, &output, &input);

        if (!sink_take(sink, output.pos))
            break;
        finished = status == 0 && input.pos == input.size;
        stuck = ZSTD_isError(status) || (input.pos == input.size && output.pos < STEP);
    }
    ZSTD_freeDStream(stream);
    return finished;
}

/* A large one is measured first, so that a small file cannot take a gigabyte before its refusal. */
int encoding_unpack(struct arena *arena, struct bytes stored, enum compression compression,
                    struct bytes *text, struct error *err)
{
    bool is_gzip = compression == COMPRESSION_GZIP;
    bool (*run)(struct bytes, struct sink *) = is_gzip ? gunzip : unzstd;
    struct sink sink = {.most_kept = KEPT_UNMEASURED};
    bool sound = run(stored, &sink);
    size_t size = sink.total;

    if (sound && size > sink.most_kept) {
        buf_release(&sink.out);
        sink = (struct sink){.most_kept = size};
        buf_reserve(&sink.out, size + STEP);
        sound = run(stored, &sink);
    }
    *text = buf_finish(&sink.out, arena);
    if (size > FILE_MAX_SIZE)
        return error_set(err, "it unpacks to more than 1 GiB, the most that statefix reads");
    return sound ? 0
                 : error_set(err, "its %s data is damaged or cut off; use a backup",
                             is_gzip ? "gzip" : "zstd");
}

static int from_utf16(struct arena *arena, struct bytes *text, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    struct buf out = {0};
    size_t left = text->size, capacity = text->size / 2 * 3, room = capacity;
    char *from = (char *)text->data;

    if ((intptr_t)converter == -1)
        return error_errno(err, "cannot convert it from UTF-16; save it as UTF-8");

    char *to = buf_reserve(&out, capacity);
    size_t status = iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    buf_advance(&out, capacity - room);
    *text = buf_finish(&out, arena);
    return status == (size_t)-1 ? error_set(err, "its UTF-16 is damaged or cut off") : 0;
}

bool encoding_is_plain(struct bytes head)
{
    return !starts(head, GZIP_MARK) && !starts(head, ZSTD_MARK) && !starts(head, UTF16LE_MARK) &&
           !starts(head, UTF16BE_MARK) && !starts(head, UTF8_MARK);
}

int encoding_decode(struct arena *arena, struct bytes stored, struct bytes *text,
                    struct encoding *encoding, struct error *err)
{
    *encoding = (struct encoding){0};
    *text = stored;
    if (starts(stored, GZIP_MARK))
        encoding->compression = COMPRESSION_GZIP;
    else if (starts(stored, ZSTD_MARK))
        encoding->compression = COMPRESSION_ZSTD;
    if (encoding->compression &&
        encoding_unpack(arena, stored, encoding->compression, text, err) < 0)
        return -1;
    if (starts(*text, UTF16LE_MARK) || starts(*text, UTF16BE_MARK)) {
        encoding->oddity = "UTF-16";
        return from_utf16(arena, text, err);
    }
    if (starts(*text, UTF8_MARK)) {
        encoding->oddity = "a byte-order mark";
        *text = (struct bytes){text->data + 3, text->size - 3};
    }
    return 0;
}

static bool gzip(struct bytes text, struct buf *out)
{
    z_stream stream = {.next_in = (const Bytef *)text.data, .avail_in = (uInt)text.size};

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, text.size);
    stream.next_out = (Bytef *)buf_reserve(out, stream.avail_out);

    int status = deflate(&stream, Z_FINISH);
    buf_advance(out, stream.total_out);
    deflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool zstd(struct bytes text, struct buf *out)
{
    size_t bound = ZSTD_compressBound(text.size);
    size_t size = ZSTD_compress(buf_reserve(out, bound), bound, text.data, text.size, 1);

    buf_advance(out, ZSTD_isError(size) ? 0 : size);
    return !ZSTD_isError(size);
}

int encoding_encode(struct arena *arena, struct bytes text, struct encoding encoding,
                    struct bytes *stored, struct error *err)
{
    struct buf out = {0};

    *stored = text;
    if (!encoding.compression)
        return 0;

    bool done = (encoding.compression == COMPRESSION_GZIP ? gzip : zstd)(text, &out);
    *stored = buf_finish(&out, arena);
    return done ? 0 : error_set(err, "cannot compress the state");
}
