/* The expected signatures are those of AWS's published Signature Version 4 examples. */
#include "tests/unit/unit.h"

#include "adapters/probe/aws/aws.h"

static const char *signature(const char *secret, struct aws_signing signing, const char *header)
{
    struct aws_credentials credentials = {"AKIDEXAMPLE", secret, NULL, "a test"};
    string_list headers = {0};

    signing.region = "us-east-1";
    if (header)
        LIST_PUSH(&arena, headers, header);
    aws_sign(&arena, &credentials, &signing, &headers);
    return strrchr(headers.items[headers.count - 1], '=') + 1;
}

#define SECRET "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
#define S3_SECRET "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
#define SUITE                                                                                      \
    .authority = "example.amazonaws.com", .path = "/", .service = "service",                       \
    .time = "20150830T123600Z"
#define BUCKET                                                                                     \
    .method = "GET", .authority = "examplebucket.s3.amazonaws.com", .service = "s3",               \
    .time = "20130524T000000Z"

TEST(a_plain_get)
{
    assert_string_equal(signature(SECRET, (struct aws_signing){.method = "GET", SUITE}, NULL),
                        "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31");
}

TEST(a_query_out_of_order)
{
    assert_string_equal(
        signature(
            SECRET,
            (struct aws_signing){.method = "GET", .query = "Param2=value2&Param1=value1", SUITE},
            NULL),
        "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500");
}

TEST(a_form)
{
    assert_string_equal(
        signature(SECRET, (struct aws_signing){.method = "POST", .body = "Param1=value1", SUITE},
                  "Content-Type: application/x-www-form-urlencoded"),
        "ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a");
}

TEST(listing_iam_users)
{
    struct aws_signing signing = {.method = "GET",
                                  .authority = "iam.amazonaws.com",
                                  .path = "/",
                                  .query = "Action=ListUsers&Version=2010-05-08",
                                  .service = "iam",
                                  .time = "20150830T123600Z"};

    assert_string_equal(signature(SECRET, signing,
                                  "Content-Type: application/x-www-form-urlencoded; charset=utf-8"),
                        "5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7");
}

TEST(an_s3_object_and_a_parameter_with_no_value)
{
    assert_string_equal(
        signature(S3_SECRET, (struct aws_signing){.path = "/test.txt", BUCKET}, "Range: bytes=0-9"),
        "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    assert_string_equal(
        signature(S3_SECRET, (struct aws_signing){.path = "/", .query = "lifecycle", BUCKET}, NULL),
        "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(a_plain_get), CASE(a_query_out_of_order), CASE(a_form),
                                       CASE(listing_iam_users),
                                       CASE(an_s3_object_and_a_parameter_with_no_value)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
