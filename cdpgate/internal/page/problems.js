/* exported readProblems */
/* global attr, fits, ancestry, elementsIn, isShown, referents, fieldSelector, labelOf, markupOf, shownText */

/**
 * Whether an element is marked as an error message.
 * @param {Element} element
 */
function marksError(element) {
  return /(^|[\s_-])(errors?|errorlist|errornote|invalid|danger|failed|failure)($|[\s_-])/i.test(markupOf(element, ["id", "class", "data-state", "data-status"]));
}

/**
 * The one field that a message stands beside.
 * @type {(message: Element, fields: Element[]) => Element | undefined}
 */
function fieldBeside(message, fields) {
  for (const box of ancestry(message, 4)) {
    const near = fields.filter((field) => Node.prototype.contains.call(box, field));
    if (near.length === 1) return near[0];
    if (near.length > 1) return near.find((field) => field === message.previousElementSibling || field.parentElement === message.previousElementSibling);
  }
  return undefined;
}

/**
 * The validation errors and failed uploads among some fields. It fires no `invalid` event.
 * @param {Element} scope
 * @param {Element[]} fields
 */
function readProblems(scope, fields) {
  const maxProblems = 1000;
  const upload = /upload|attach|subir|subida|carga|adjunt|anex|télévers|pièce jointe|caricament|allegat|hochlad|hochgeladen|anhang|bijlage|przesł|załącz|загруз|yükle|unggah|tải lên|بارگذاری|آپلود|تحميل|رفع|アップロード|上传|上傳|업로드/i;
  const failure = /fail|error|could ?n.t|could not|unable|too (large|big)|rejected|not (allowed|supported|be|valid)|invalid|required|must|fall[oó]|falh|erro|échec|échou|fallit|fehl|mislukt|błąd|nie udało|ошибк|не удалось|başarısız|hata|gagal|thất bại|lỗi|خطا|ناموفق|فشل|خطأ|失敗|エラー|失败|错误|실패|오류/i;
  /** @type {Map<string, Problem>} */
  const problems = new Map();
  /** @type {(field: Element | undefined, text: string, uploading: boolean) => void} */
  function add(field, text, uploading) {
    const label = field ? labelOf(field) || attr(field, "name") : "";
    problems.set(`${label}\n${text}`, { kind: uploading ? "upload" : "invalid", field: label, text });
    if (problems.size > maxProblems) throw new Error(`the form shows more than ${maxProblems} errors`);
  }
  const told = new Set();
  for (const field of fields) {
    const { willValidate, validity, validationMessage } = /** @type {HTMLInputElement} */ (field);
    const isFile = fits(field, "[type=file]");
    if (fits(field, "[aria-invalid]:not([aria-invalid=false],[aria-invalid=''])")) {
      const messages = [...referents(field, "aria-errormessage"), ...referents(field, "aria-describedby")].filter(isShown);
      for (const message of messages) told.add(message);
      add(field, messages.map((e) => shownText(e)).join(" ").trim() || validationMessage || "marked as invalid", isFile);
    } else if (willValidate && !validity.valid && (isFile || isShown(field))) {
      add(field, validationMessage, isFile && validity.customError);
    }
  }
  const holders = `${fieldSelector},button,a,label,option`;
  for (const message of elementsIn(scope, "[class],[id],[role],[aria-live],[data-state],[data-status],output")) {
    const marked = marksError(message);
    const mayTell = marked || fits(message, "[role=alert],[role=status],[aria-live],output") || /^(?!.*(hint|help)).*(upload|attach|status)/i.test(markupOf(message));
    if (!mayTell || fits(message, holders) || Element.prototype.querySelector.call(message, fieldSelector) || !isShown(message)) continue;
    const text = shownText(message);
    if (!/\p{L}/u.test(text) || (!marked && !failure.test(text)) || ancestry(message).some((e) => told.has(e))) continue;
    told.add(message);
    const field = fieldBeside(message, fields);
    add(field, text, upload.test(`${text} ${markupOf(message)}`) || (field !== undefined && fits(field, "[type=file]")));
  }
  return [...problems.values()];
}
