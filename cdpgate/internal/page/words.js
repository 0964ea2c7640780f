/* exported plainWords, lazyWords, vocabulary */
/* global lazy, foldName */

/** @type {Map<string, string>} A press is judged at each of its events, by the same few texts. */
const knownWords = new Map();

/**
 * Text as the vocabulary spells it: lower case, no accents, no punctuation, and "$" for any currency sign.
 * @param {string} text
 */
function plainWords(text) {
  const words = knownWords.get(text) ?? foldName(text.replace(/[_'’]/g, " "))
    .normalize("NFD")
    .replace(/[\u0300-\u036f]|[\u064b-\u065f]|\u0640|\p{Variation_Selector}/gu, "")
    .replace(/[đłيىك]/g, (letter) => "dlییک"["đłيىك".indexOf(letter)])
    .normalize("NFC")
    .replace(/\p{Sc}/gu, " $ ")
    .replace(/[^\p{L}\p{N}$]+/gu, " ")
    .trim();
  if (knownWords.size >= 256) knownWords.clear();
  knownWords.set(text, words);
  return words;
}

/**
 * A list of words, separated by commas or lines; a closing * takes any ending.
 * Its tests take plainWords, and find whole words, except in scripts that do not space them.
 * @param {string} list
 */
function wordList(list) {
  const unspaced = /[\u3040-\u9fff\uac00-\ud7af\u0e00-\u0e7f]/;
  const words = plainWords(list.replace(/[,\n]/g, " 0 ").replaceAll("*", "1")).split(/ ?0 ?/).filter(Boolean);
  words.sort((a, b) => b.length - a.length);
  const spaced = words.filter((word) => !unspaced.test(word)).join("|").replaceAll("$", "\\$").replaceAll("1", "[^ ]*");
  const pattern = new RegExp([`(?<![^ ])(?:${spaced})(?![^ ])`, ...words.filter((word) => unspaced.test(word))].join("|"), "g");
  return {
    /** @param {string} text */
    has: (text) => text.search(pattern) >= 0,
    /** @param {string} text */
    opens: (text) => text.search(pattern) === 0,
    /** @param {string} text */
    is: (text) => text !== "" && text.replace(pattern, "").trim() === "",
    /**
     * Each of its words in a text, as [what stands before, what stands after, the word].
     * @param {string} text
     */
    around: (text) => [...text.matchAll(pattern)].map((m) => [text.slice(0, m.index).trim(), text.slice(m.index + m[0].length).trim(), m[0]]),
  };
}

/** @param {string} list */
function lazyWords(list) {
  return lazy(() => wordList(list));
}

// Each list runs: en, es, pt, fr, it, de, nl, pl, ru, tr, id, vi, fa, ar, ja, zh, ko.
const vocabulary = {
  // Verbs that give an order wherever they stand, in a link too.
  order: lazyWords(`delete,remove,erase,destroy,discard draft,unsubscribe,revoke,approve,reject,deactivate,disable,terminate,suspend,ban,send,resend,submit,confirm,publish,unpublish,buy,withdraw,authorize,authorise,uninstall,move to trash,empty trash,mark as
    place order,place your order,place my order,place bid,complete order,complete purchase,complete booking,complete payment,make payment,close account,close my account,leave group,leave team
    eliminar,borrar,quitar,enviar,confirmar,publicar,comprar,pagar,guardar,reservar,aprobar,rechazar,transferir,darse de baja,darme de baja,realizar pedido,hacer pedido,tramitar pedido
    excluir,apagar,remover,salvar,aprovar,rejeitar,encomendar,finalizar compra,finalizar pedido,fazer pedido,descadastrar
    supprimer,effacer,retirer,envoyer,soumettre,confirmer,valider,publier,acheter,payer,enregistrer,sauvegarder,réserver,commander,approuver,rejeter,transférer,résilier,se désabonner,se désinscrire,passer la commande
    elimina,eliminare,cancella,rimuovi,invia,inviare,conferma,pubblica,acquista,compra ora,paga,salva,prenota,ordina,approva,trasferisci,disiscriviti
    löschen,entfernen,senden,absenden,abschicken,einreichen,bestätigen,veröffentlichen,kaufen,bezahlen,zahlen,speichern,buchen,bestellen,reservieren,genehmigen,freigeben,überweisen,kündigen,stornieren,abbestellen
    verwijder,verwijderen,verzend,verzenden,verstuur,versturen,indienen,bevestig,bevestigen,publiceer,publiceren,koop nu,kopen,betaal,betalen,opslaan,boek nu,bestel,reserveer,reserveren,goedkeuren,overmaken,opzeggen,uitschrijven
    usuń,wyślij,prześlij,potwierdź,potwierdzam,opublikuj,kup,kupuję,zapłać,zapisz,zarezerwuj,zamów,zamawiam,złóż zamówienie,zatwierdź,przelej,wypisz się
    удалить,убрать,отправить,подтвердить,подтверждаю,опубликовать,купить,оплатить,заплатить,сохранить,забронировать,заказать,оформить,одобрить,утвердить,перевести,отписаться,видалити,надіслати,зберегти,сплатити,підтвердити
    sil,kaldır,gönder,onayla,onaylıyorum,yayınla,yayımla,satın al,öde,ödeme yap,kaydet,rezervasyon yap,sipariş ver,siparişi tamamla,transfer et,abonelikten çık
    hapus,kirim,kirimkan,konfirmasi,terbitkan,publikasikan,beli,bayar,simpan,pesan sekarang,setujui,berhenti berlangganan
    xóa,gỡ bỏ,gửi,xác nhận,xuất bản,đăng bài,mua,thanh toán,lưu,đặt hàng,đặt phòng,đặt vé,đặt chỗ,đặt ngay,phê duyệt,chuyển tiền,chuyển khoản
    حذف,پاک کردن,ارسال,تایید,تأیید,انتشار,خرید,پرداخت,ذخیره,رزرو,ثبت سفارش,انتقال وجه
    احذف,إزالة,أرسل,تأكيد,نشر,شراء,اشتر,اشتري,ادفع,دفع,الدفع,حفظ,احفظ,حجز,احجز,اطلب,تحويل,إتمام الطلب,إتمام الشراء
    削除,消去,送信,送る,提出,確定,公開,投稿,購入,買う,支払,決済,保存,予約,注文,承認,送金,振込,振り込,解約,退会,配信停止
    删除,刪除,移除,发送,發送,傳送,送出,提交,确认,發布,發佈,发布,购买,購買,支付,付款,儲存,预订,預訂,预约,下单,下單,批准,转账,轉帳,退订
    삭제,제거,보내기,전송,제출,확정,게시,발행,구매,결제,저장,예약,주문,승인,송금,이체,탈퇴,해지`),
  // Verbs that are nouns or slogans as often: an order only at the head of a name, and in a link only with an object.
  loose: lazyWords(`pay,save,book,order,reorder,purchase,reserve,transfer,post,archive,refund,donate,bid,vote,block,invite,merge,deploy,upgrade,renew,update,sell,redeem,restore,rsvp,charge,deposit,commit,grant,accept,decline,subscribe,pesan,boeken,koop,compra`),
  // What makes a loose verb an order in a link.
  object: lazyWords(`now,it,this,these,my,all,selected,and,for,with,$,changes,draft,settings,invoice,bill,balance,funds,money,ownership,user,member,account,invitation,invite,request,offer,order,booking,payment,comment,reply,item,room,flight,ticket,tickets,seat,table,appointment,subscription`),
  // Orders on a button; in a link they lead to a form.
  press: lazyWords(`agree,i accept,i consent,sign up,register,create account,create my account,checkout,check out,apply now,finish,finalize,finalise,enroll,sign contract,sign document,sign and,change password,reset password
    aceptar,acepto,estoy de acuerdo,suscribir*,registrarse,firmar,aceitar,aceito,concordo,concordar,assinar,inscrever*,cadastrar,accepter,j'accepte,abonner,s'inscrire,signer,accetta,accetto,iscriviti,abbonati,registrati
    zustimmen,stimme zu,akzeptieren,annehmen,einverstanden,abonnieren,registrieren,akkoord,accepteren,accepteer,abonneren,inschrijven,akceptuj*,zaakceptuj,zgadzam się,subskrybuj,zarejestruj
    принять,принимаю,согласен,согласна,согласиться,соглашаюсь,подписаться,зарегистрироваться,kabul et,kabul ediyorum,abone ol,kaydol,setuju,berlangganan,đồng ý,chấp nhận,đăng ký
    موافقم,قبول,می‌پذیرم,ثبت,اشتراک,أوافق,موافق,موافقة,اشترك,同意,登録,申し込,申込,申請,購読,確認,订阅,訂閱,注册,接受,确定,동의,구독,등록,신청,가입,확인`),
  // Harmless alone, an order with something at stake.
  cancel: lazyWords(`cancel,end,cancelar,anular,annuler,annulla,annuleren,annuleer,anuluj,отменить,iptal,batalkan,hủy,لغو,إلغاء,キャンセル,取り消,取消,취소`),
  stake: lazyWords(`order,booking,reservation,subscription,membership,plan,account,payment,transfer,appointment,trip,flight,ticket,invitation,request,pedido,reserva,suscripción,assinatura,inscrição,commande,réservation,abonnement,ordine,prenotazione,abbonamento,iscrizione,bestelling,boeking,zamówienie,rezerwację,subskrypcję,заказ,бронирование,подписку,sipariş*,abonel*,rezervasyon*,pesanan,langganan,đơn,đăng ký,سفارش,اشتراک,الطلب,الحجز,الاشتراك,注文,予約,订单,訂單,预订,订阅,주문,예약,구독`),
  // After any verb, these make it a subject to read about, or a matter of the view.
  reading: lazyWords(`guide,guides,help,faq,tips,instructions,calculator,filter,filters,sorting,search terms,filtro,filtros,filtre,filtres,filtri,filtr,filtry,фильтр*
    履歴,方法,一覧,について,ガイド,済み,方式,指南,须知,筛选,내역,방법,안내,필터`),
  // Verbs that are nouns as well.
  noun: lazyWords(`order,book,purchase,reserve,transfer,post,archive,refund,bid,vote,charge,deposit,commit,grant,merge,ordina,checkout,خرید,پرداخت,注文,予約,購入,支払,決済,振込,投稿,申請,购买,購買,支付,付款,预订,预约,转账,订阅,구매,결제,예약,주문,신청`),
  // After one of those, these make a topic.
  topic: lazyWords(`history,reviews,details,status,summary,methods,options,policy,information,info,list,tracking,number,by,per,club,store,office,limits,rates,fees,overview
    詳細,状況,内容,记录,記錄,历史,详情,列表,목록,조회`),
  // Before a verb, these do the same.
  telling: lazyWords(`how,why,what,when,where,who,can,about,learn,read,show,view,see,hide,open,preview,back,search,find,sort,filter,don't,do not,never,cómo,ver,comment,voir,come,wie,nicht,hoe,jak,как,не,nasıl,cara,riwayat,cách,lịch sử,hướng dẫn,phương thức,xem,راهنمای,نحوه,سبد,تاریخچه,روش,طرق,طريقة,سجل,كيفية,如何,怎么,查看,我的,已,不`),
  // What may stand before a verb at the head of a name.
  lead: lazyWords(`yes,ok,okay,i,please,now,permanently,force,sí,sim,oui,ja,jetzt,nu,tak,да,evet,ya`),
  // How a name may go on after a verb that closes it.
  ending: lazyWords(`now,et,کن,کنید,する,します,う,い,む,を,へ,して,하기,합니다`),
  // Verbs of the languages that put them last.
  last: lazyWords(`löschen,entfernen,senden,absenden,abschicken,einreichen,bestätigen,veröffentlichen,bezahlen,speichern,genehmigen,freigeben,überweisen,kündigen,stornieren,abbestellen,verwijderen,verzenden,versturen,indienen,bevestigen,publiceren,betalen,opslaan,goedkeuren,opzeggen,sil,kaldır,gönder,onayla,yayınla,öde,kaydet`),
  send: lazyWords(`submit,send,enviar,envoyer,valider,invia,senden,absenden,verzenden,wyślij,отправить,gönder,kirim,gửi,ارسال,送信,提交,确定,확인`),
  consent: lazyWords(`accept,agree,consent,reject,decline,acept*,aceit*,concord*,rechazar,rejeitar,accepter,j'accepte,rejeter,accett*,zustimmen,stimme zu,akzeptieren,annehmen,einverstanden,akkoord,accepteren,accepteer,akceptuj*,zaakceptuj,zgadzam,принять,принимаю,соглас*,kabul,setuju,đồng ý,chấp nhận,موافق*,قبول,أوافق,同意,接受,동의
    preferences,settings,choices,selection,preferencias,préférences,choix,preferenze,einstellungen,auswahl,voorkeuren,ustawienia,настройки,設定,设置,설정`),
  cookies: lazyWords(`cookie*,ciasteczk*,куки,çerez*,kuki,کوکی*,ملفات تعريف الارتباط,クッキー,쿠키`),
  signIn: lazyWords(`sign in,signin,log in,login,log on,sign on,verify,unlock,authenticate,iniciar sesión,acceder,ingresar,entrar,verificar,connexion,connecter,vérifier,accedi,anmelden,einloggen,inloggen,aanmelden,zaloguj,войти,вход,giriş,oturum aç,masuk,đăng nhập,ورود,دخول,الدخول,ログイン,サインイン,認証,登录,登入,验证,로그인,인증`),
  secret: lazyWords(`password*,passwd,pwd,pw,passphrase,passcode,pin,otp,totp,mfa code,one time code,verification code,authentication code,recovery code,contraseña,senha,mot de passe,passwort,kennwort,wachtwoord,hasło,пароль,şifre,parola,kata sandi,mật khẩu,رمز عبور,گذرواژه,كلمة المرور,パスワード,認証コード,密码,密碼,비밀번호`),
  // Buttons that leave, reveal or help.
  dismissive: lazyWords(`cancel,close,back,dismiss,skip,clear,reset,show,hide,reveal,toggle,visibility,eye,view,forgot*,help,copy,generate,menu,more,edit,print,preview,previous,no,not now
    cancelar,cerrar,fechar,volver,voltar,mostrar,ocultar,olvid*,esquec*,annuler,fermer,retour,afficher,masquer,oublié,annulla,chiudi,mostra,nascondi,abbrechen,schließen,zurück,anzeigen,verbergen,vergessen,annuleren,sluiten,tonen,toon,anuluj,zamknij,pokaż,ukryj
    отмена,закрыть,назад,показать,скрыть,забыли,iptal,kapat,göster,gizle,batal,tutup,tampilkan,hủy,đóng,hiện,لغو,بستن,نمایش,إلغاء,إغلاق,إظهار,キャンセル,閉じる,戻る,表示,取消,关闭,返回,显示,隐藏,취소,닫기,표시,보기`),
  // Choices that change only what is shown.
  display: lazyWords(`sort*,order by,orderby,ordering,filter*,per page,perpage,page,page size,pagesize,rows,theme,dark,night mode,light mode,contrast,language,lang,locale,view,layout,grid,compact,density,font,text size,zoom,display mode,appearance,sidebar,wrap,currency
    ordenar,filtr*,página,tema,oscuro,escuro,idioma,vista,trier,tri,thème,sombre,langue,affichage,ordina,pagina,scuro,lingua,seite,dunk*,sprache,ansicht,donker*,taal,weergave,motyw,ciemny,język,widok
    сортир*,фильтр*,страниц*,тема,темн*,язык,вид,sırala*,karanlık,koyu,dil,urutkan,gelap,bahasa,sắp xếp,lọc,giao diện,chế độ tối,ngôn ngữ,مرتب*,فیلتر,تاریک,زبان,ترتيب,تصفية,الداكن,اللغة
    並び,並べ,絞り込,表示件数,テーマ,ダーク,言語,排序,筛选,每页,主题,深色,暗色,夜间,语言,語言,정렬,필터,테마,다크,언어`),
  // These make a choice matter, whatever else its label says.
  sharing: lazyWords(`public*,private,publish*,everyone,anyone,others,can,allow,access,permission*,role,share,email*,notif*,delete,payout,billing,payment,spam`),
  search: lazyWords(`search*,find,lookup,look up,query,keyword*,filter*,refine,sort,browse,busca*,búsqueda,busque*,pesquis*,procur*,recherch*,cherch*,trouver,cerca,ricerca,trova,such*,finden,zoek*,szukaj,wyszuk*,filtr*,поиск*,найти,искать,пошук,фильтр*,poisk,ara,arama,cari,pencarian,tìm,جستجو*,بحث,ابحث,البحث,検索,探す,絞り込,搜索,搜尋,查询,查找,筛选,검색,찾기,sök*,søk*,søg*,haku,hae,hledat,hledej,vyhled*,keres*,caută,αναζήτηση,חיפוש,חפש,ค้นหา`),
  next: lazyWords(`next,continue,proceed,siguiente,continuar,próximo,próxima,seguinte,avançar,suivant,suivante,continuer,avanti,continua,successivo,weiter,fortfahren,nächster,volgende,doorgaan,verder,dalej,kontynuuj,далее,дальше,продолжить,ileri,devam,sonraki,lanjut,lanjutkan,berikutnya,selanjutnya,tiếp tục,tiếp theo,بعدی,ادامه,التالي,متابعة,次へ,続ける,続行,進む,下一步,继续,繼續,다음,계속`),
  // The only words that may stand beside "next" in a step's button.
  saving: lazyWords(`save,and,step,page,to,the,go,guardar,y,paso,salvar,e,passo,etapa,enregistrer,et,étape,salva,speichern,und,schritt,opslaan,en,stap,zapisz,i,przejdź,сохранить,и,kaydet,ve,adım,simpan,dan,lưu,và,ذخیره,و,مرحله,حفظ,保存,して,并,並,儲存,저장,후,하고,단계`),
};
