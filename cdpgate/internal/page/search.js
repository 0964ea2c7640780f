/* exported isSearchForm */
/* global attr, fits, ancestry, formProperty, markupOf, labelOf, namesOf, plainWords, lazyWords, vocabulary, isSecretField, isSubmitter, fieldSelector */

const formWords = {
  // The customary names of a search box.
  query: lazyWords(`q,s,k,kw,qs,qt,qry,query,term,terms,keys,wd,lookfor`),
  // Names that a search box shares with other fields.
  maybeQuery: lazyWords(`key,word,words,phrase,tag,tags,what,where,near`),
  // What a filter narrows by.
  facet: lazyWords(`category,categories,cat,min,max,price,from,to,start,end,since,until,year,month,brand,make,model,genre,type,status,state,region,location,zip,radius,distance,checkin,check in,checkout,depart*,destination,origin,limit,range,archive*`),
  // Buttons that only fetch something to look at.
  look: lazyWords(`go,ok,show,view,display,apply,refresh,compare,track,check,calculate,locate,jump,results,list,ir,ver,mostrar,aplicar,voir,afficher,appliquer,vai,mostra,los,anzeigen,anwenden,toon,pokaż,показать,применить,перейти,göster,表示,查看,보기`),
  // What people give of themselves.
  personal: lazyWords(`email*,e mail,mail,correo,courriel,почта,eposta,メール*,邮箱,이메일,phone,telephone,tel,mobile,telefon*,téléphone,телефон,電話,手机,card number,iban,cvv,cvc,captcha,amount,quantity,qty,message,comment,comments`),
  // What forms that write are called.
  purpose: lazyWords(`subscri*,unsubscri*,newsletter*,signup,sign up,join,regist*,login,log in,signin,sign in,logout,contact,feedback,forgot*,recover*,password,cart,basket,donate,vote,delete,remove,save,add,create,invite,alert,notify,pay,buy`),
};

/**
 * Whether a form that is sent by GET only searches or filters. Without a sign of that, it commits.
 * Its button can speak for that, but against it only where the form holds more than a search box.
 * @param {HTMLFormElement} form
 * @param {Element | null} submitter
 */
function isSearchForm(form, submitter) {
  const maxJudged = 60; // fields; a longer form is judged by these and by its markup
  const all = [...formProperty(form, "elements")];
  const fields = all.filter((e) => fits(e, fieldSelector));
  if (fields.some((e) => fits(e, "[type=file]") || isSecretField(e))) return false;
  const { search, display } = vocabulary;
  const { query, maybeQuery, facet, look, personal, purpose } = formWords;
  // Authors run words together: "sitesearch", "txtSearchBox".
  const searches = (/** @type {string} */ words) => search().has(words) || /(?<!re)search|srch|qry|finder|locator|keyword|suche|busca|zoek|cerca|filter/.test(words);

  const read = fields.slice(0, maxJudged).map((field) => {
    const typed = fits(field, "textarea,input:not([type=checkbox],[type=radio],[type=range],[type=date],[type=month])");
    const key = plainWords(attr(field, "name") || attr(field, "id"));
    const hints = typed ? `${attr(field, "placeholder")} ${attr(field, "title")} ${attr(field, "value").slice(0, 80)}` : "";
    const words = plainWords(`${markupOf(field, ["name", "id"])} ${labelOf(field)} ${hints}`);
    const isBox = typed && (fits(field, "[type=search],[role=searchbox]") || query().is(key) || searches(words));
    const seemsPersonal = fits(field, "textarea") || personal().has(words) || /mail|@/.test(key + hints);
    const isPersonal = typed && (fits(field, "[type=email],[type=tel],[autocomplete^=cc-]") || personal().has(key) || (!isBox && seemsPersonal));
    return { typed, key, words, isBox, isPersonal, styled: searches(plainWords(attr(field, "class"))) };
  });
  const button = submitter ?? all.find(isSubmitter) ?? Element.prototype.querySelector.call(form, "[type=image],[type=button]");
  const said = button ? plainWords(namesOf(button).join(" ")) : "";
  const marks = plainWords(markupOf(form, ["id", "class", "name", "aria-label"]));
  const action = plainWords((button && attr(button, "formaction")) || markupOf(form, ["action"]));
  const declared = ancestry(form).some((e) => fits(e, "search,[role=search]"));

  // Asking for a forgotten password looks an account up, and then mails its owner.
  if (/forgot|(lost|reset) ?pass/.test(`${marks} ${said}`)) return false;
  // People are looked up by their address or number too, but then the form says so.
  if (read.some((field) => field.isPersonal)) return !purpose().has(`${said} ${action}`) && !fields.some((e) => fits(e, "textarea")) && (searches(said) || (declared && searches(action)));
  const writes = purpose().has(`${said} ${action}`) || (vocabulary.order().has(said) && !vocabulary.send().is(said));
  // An editor may have a box for keywords among its fields.
  const edits = writes && !declared && !searches(`${marks} ${action} ${said}`) && read.some((field) => field.typed && !field.isBox && !facet().has(field.words));
  if (read.some((field) => field.isBox)) return !edits;
  if (searches(said) || (read.length > 0 && read.every((field) => !field.typed && display().has(field.words)))) return true;
  if (writes) return false;
  if (fields.length === 0) return display().has(said) || look().is(said) || (vocabulary.dismissive().is(said) && !/reset|clear|generate/.test(said));
  if (declared || searches(`${marks} ${action}`) || (button && searches(plainWords(markupOf(button, ["name", "id", "class", "src"]))))) return true;
  if (purpose().has(marks)) return false;
  if (read.some((field) => field.styled || searches(field.words) || (field.typed && maybeQuery().is(field.key))) || read.every((field) => display().is(field.key))) return true;
  if (read.every((field) => !field.typed || facet().has(field.words)) && (look().opens(said) || (!button && read.every((field) => /categor|archive|year|month/.test(field.words))))) return true;
  return read.length <= 2 && ancestry(form, 3).some((e) => !fits(e, "body,html") && searches(plainWords(markupOf(e))));
}
