/* Embeds the result schema. #embed is standard only in C. */
const char tenon_result_schema[] = {
#embed "../../common/result_columns.txt" suffix(, 0)
};
